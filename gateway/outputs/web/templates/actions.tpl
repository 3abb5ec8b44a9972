% if pond.mode != "empty":
<div class="actions">
% if any(aerator.override == "on" for aerator in pond.aerators):
% include("button", label=_("Back to automatic"), fields={"command": "aerator", "pond": pond.name, "state": "auto"})
% elif pond.aerators:
% include("button", label=_("Aerate for 1 hour"), fields={"command": "aerator", "pond": pond.name, "state": "on"})
% end
% if pond.mode == "cleaning":
% include("button", label=_("Probe is back in"), look="strong", fields={"command": "mode", "pond": pond.name, "mode": "normal"})
% else:
% include("button", label=_("Cleaning probe"), fields={"command": "mode", "pond": pond.name, "mode": "cleaning"})
% end
</div>
% end
