<section class="panel">
<h2>{{_("Aerators")}}</h2>
% for aerator in pond.aerators:
% which = {"pond": pond.name, "aerator": aerator.name}
<div id="{{anchor('aerator', aerator.name)}}" class="motor">
<div>
% include("aerator", aerator=aerator)
<p>{{t(aerator.reason)}}
% if aerator.watts is not None:
· {{f"{aerator.watts:.0f}"}} W
% end
</p>
</div>
% if aerator.override:
<p class="done">{{_("By hand until {time}", time=clock(aerator.override_until))}}</p>
% include("button", label=_("Back to automatic"), look="whole", fields={"command": "aerator", **which, "state": "auto"})
% elif aerator.condition == "under_repair":
<details id="{{anchor('repaired', aerator.name)}}" class="more">
<summary>{{_("It is repaired")}}</summary>
<p>{{_("It can then start at any moment. See that nobody is working on it.")}}</p>
% include("button", label=_("Put {aerator} back in use", aerator=aerator.name), fields={"command": "repair", **which, "under_repair": "false"})
</details>
% elif pond.mode != "empty":
% include("button", label=_("Run 1 hour"), fields={"command": "aerator", **which, "state": "on"})
% end
</div>
% end
% usable = [aerator for aerator in pond.aerators if aerator.condition != "under_repair" and pond.mode != "empty"]
% if not pond.aerators:
<p class="note">{{_("This pond has no aerator that the gateway can switch.")}}</p>
% elif usable and may("worker"):
<details id="stop" class="more ruled">
<summary>{{_("Stop an aerator for a while")}}</summary>
% include("isolator")
<div class="actions">
% for aerator in usable:
% include("button", label=_("Stop {aerator} for 1 hour", aerator=aerator.name), fields={"command": "aerator", "pond": pond.name, "aerator": aerator.name, "state": "off"})
% end
</div>
</details>
% end
</section>
