% if alarms:
<div id="{{anchor('alarms', place)}}" class="alarms {{alarms[0].severity}}">
% for alarm in alarms:
<div id="{{anchor('alarm', alarm.id)}}" class="alarm {{alarm.severity}}">
<svg class="icon" role="img" aria-label="{{t(severities[alarm.severity])}}"><use href="#{{alarm.severity}}"/></svg>
<div>
% if alarm.active:
<p>{{t(alarm.message)}}</p>
% else:
<p>{{_("{alarm}: this was critical, and is over. It lasted from {since} to {until}.", alarm=alarm.label, since=clock(alarm.since), until=clock(alarm.ended)) if alarm.ended else _("Over: {what}, which began at {since}.", what=alarm.label, since=clock(alarm.since))}}</p>
% end
% if alarm.active and alarm.worst == "critical":
<p><b>{{_("Earlier it was critical.")}}</b></p>
% end
% if alarm.pond and alarm.lowest_do is not None and not (alarm.active and mg(alarm.lowest_do) == mg(pond.values.get("do", -1))):
<p class="lowest">{{_("The lowest oxygen was {do} mg/L.", do=mg(alarm.lowest_do))}}</p>
% end
% if alarm.active and alarm.shelved_until is not None:
<p class="answered"><svg class="icon"><use href="#off"/></svg>{{_("Shelved until {time}", time=clock(alarm.shelved_until))}}</p>
% elif alarm.acknowledged:
<p class="answered"><svg class="icon"><use href="#done"/></svg>{{_("Acknowledged by: {who}", who=who(alarm.acknowledged_by)) if alarm.acknowledged_by else _("Acknowledged")}}</p>
% end
</div>
</div>
% end
% if session and (ringing := unanswered(alarms)):
% include("button", label=_("Acknowledge"), look="strong", fields={"command": "ack"}, shown=as_shown(ringing))
% end
% for alarm in alarms if get("offers_shelf") and may("manager") else ():
% if alarm.active and not alarm.repeats_forecast:
% include("shelve", alarm=alarm)
% end
% end
</div>
% end
