% aerators = [aerator for pond in status.ponds if pond.mode != "empty" for aerator in pond.aerators]
<nav id="tools" class="tools">
% if aerators and len(status.ponds) > 1:
<details id="everywhere" class="more boxed">
<summary><svg class="icon"><use href="#aerate"/></svg>{{_("Aerate every pond")}}</summary>
<p>{{_("The aerators start one after another. Empty ponds and aerators under repair are left out.")}}</p>
<form id="aerate-all" class="fields" method="post" action="act">
% include("hidden", fields=[("command", "aerator"), ("pond", ""), ("state", "on")])
% include("minutes", choices=(60, 120, 240, 480, 720))
<button class="strong">{{_("Start all aerators")}}</button>
</form>
% if any(aerator.override == "on" for aerator in aerators):
% include("button", label=_("Put every pond back to automatic"), fields={"command": "aerator", "pond": "", "state": "auto"})
% end
</details>
% end
<a class="button" href="{{link('record', name=status.ponds[0].name if len(status.ponds) == 1 else None)}}"><svg class="icon"><use href="#write"/></svg>{{_("Enter readings or feed")}}</a>
</nav>
