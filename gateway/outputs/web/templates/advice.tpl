% # What to do, unless one of the alarms that are `told` beside it says so.
% if pond.shortfall and not any(alarm.kind == "forecast_low_do" and alarm.active and not alarm.easing for alarm in told):
<p class="caveat">{{t(pond.shortfall.advice)}}</p>
% elif pond.feed.reason == "low" and (pond.feed.until or not pond.troubled):
<p class="caveat">{{t(pond.feed.message)}}</p>
% end
