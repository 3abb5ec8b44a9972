<details id="stocking" class="more boxed">
<summary>{{_("The pond is stocked again")}}</summary>
<p>{{_("The alarms come back, and the aerators can start at any moment. See that the probe is in the water, and that nobody is.")}}</p>
% include("button", label=_("Guard {pond} again", pond=pond.name), look="strong", fields={"command": "mode", "pond": pond.name, "mode": "normal"})
</details>
