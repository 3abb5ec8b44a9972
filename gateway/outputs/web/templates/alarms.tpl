% if alarms:
<div class="alarms {{alarms[0].severity}}">
% for alarm in alarms:
<div class="alarm {{alarm.severity}}">
<svg class="icon" role="img" aria-label="{{t(severities[alarm.severity])}}"><use href="#{{alarm.severity}}"/></svg>
<p>
% if alarm.active:
{{t(alarm.message)}}
% else:
{{_("Over: {what}, which began at {since}.", what=alarm.label, since=clock(alarm.since))}}
% end
% if alarm.shelved_until is not None:
<em>{{_("Shelved until {time}", time=clock(alarm.shelved_until))}}</em>
% elif alarm.acknowledged:
<em>{{_("Acknowledged")}}</em>
% end
</p>
</div>
% end
% if ids := unanswered(alarms):
% include("button", label=_("Acknowledge"), look="strong", fields={"command": "ack", "id": " ".join(ids)})
% end
</div>
% end
