% # What a button starts is ended by a button in another place, so that a second tap cannot undo the first.
% if session and pond.mode != "empty":
% which, usable = {"pond": pond.name}, [aerator for aerator in pond.aerators if aerator.condition != "under_repair"]
% by_hand = [aerator for aerator in usable if aerator.override == "on"]
<div id="{{anchor('actions', pond.name)}}" class="actions">
% if usable and by_hand == usable:
<p class="done">{{_("By hand until {time}", time=clock(min(aerator.override_until for aerator in by_hand)))}}</p>
% elif usable:
% include("button", label=_("Aerate for 1 hour"), fields={"command": "aerator", **which, "state": "on"})
% end
% if pond.mode == "cleaning":
<p class="done">{{_("Cleaning has begun")}}
% if pond.cleaning_starts_aerator:
<span class="caution"><svg class="icon"><use href="#warning"/></svg> {{_("Stand clear: an aerator is about to start.")}}</span>
% end
</p>
% else:
% include("button", label=_("Cleaning probe"), caution=pond.cleaning_starts_aerator and _("An aerator will start."), fields={"command": "mode", **which, "mode": "cleaning"})
% end
</div>
% if by_hand or pond.mode == "cleaning":
<div id="{{anchor('endings', pond.name)}}" class="actions">
% if by_hand:
% include("button", label=_("Back to automatic"), fields={"command": "aerator", **which, "state": "auto"})
% end
% if pond.mode == "cleaning":
% include("button", label=_("Probe is back in"), look="strong", fields={"command": "mode", **which, "mode": "normal"})
% end
</div>
% end
% if pond.mode == "normal" and any(probe.condition in ("stuck", "in_air") for probe in pond.probes):
<details id="{{anchor('in-water', pond.name)}}" class="more">
<summary>{{_("The probe is in the water and works")}}</summary>
<p>{{_("Say this only if you are at the pond and have seen the probe in the water. The gateway will believe it again, and may stop the aerators. If you have a handheld meter, enter its reading instead.")}}</p>
% include("button", label=_("I have seen it in the water"), look="strong", fields={"command": "record", **which, "in_water": "true"})
</details>
% end
% end
