% for alarm in alarms:
<div id="{{anchor('alarm', alarm.id)}}" class="alarm {{alarm.severity}} {{'ringing' if alarm.ringing else ''}}">
<svg class="icon" role="img" aria-label="{{t(severities[alarm.severity])}}"><use href="#{{alarm.severity}}"/></svg>
<p>
% if alarm.active:
{{t(alarm.message)}}
% else:
{{_("Over: {what}, which began at {since}.", what=alarm_title(alarm), since=clock(alarm.since))}}
% end
% if alarm.shelved_until is not None:
<em>{{_("Shelved until {time}", time=clock(alarm.shelved_until))}}</em>
% elif alarm.acknowledged:
<em>{{_("Acknowledged")}}</em>
% end
</p>
% if awaits_acknowledgement(alarm):
% include("button", label=_("Acknowledge"), look="strong", fields={"command": "ack", "id": alarm.id})
% end
</div>
% end
