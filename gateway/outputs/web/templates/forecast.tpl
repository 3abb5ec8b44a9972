<section class="panel">
<h2>{{_("How good are the forecasts?")}}</h2>
% skill = pond.forecast.skill if pond.forecast else None
% if skill:
<dl class="tiles">
<div><dt>{{_("Usually off by")}}</dt><dd><b>{{f"{skill.mae:.2f}"}}<small>mg/L</small></b></dd></div>
<div><dt>{{_("Yesterday's curve")}}</dt><dd><b>{{f"{skill.yesterday_mae:.2f}"}}<small>mg/L</small></b></dd></div>
</dl>
% if skill.mae < skill.yesterday_mae:
<p class="note">{{t(counted("The last {count} forecast was closer than simply repeating the day before.", "The last {count} forecasts were closer than simply repeating the day before.", skill.forecasts))}}</p>
% else:
<p class="urgent">{{t(counted("The last {count} forecast was no better than repeating the day before: do not lean on it.", "The last {count} forecasts were no better than repeating the day before: do not lean on them.", skill.forecasts))}}</p>
% end
% else:
<p class="note">{{_("No forecast has been checked against what happened yet. Aerators and alarms follow measured oxygen either way.")}}</p>
% end
% if hours:
<details id="hours" class="more ruled">
<summary>{{_("The forecast hour by hour")}}</summary>
<table>
<tr><th>{{_("Time")}}</th><th>{{_("forecast without aeration") if aerated_hours else _("forecast")}}</th><th>{{_("likely range (80 %)")}}</th>
% if aerated_hours:
<th>{{_("with the working aerators on")}}</th>
% end
</tr>
% if "do" in pond.values:
<tr><td>{{_("now")}}</td><td><b>{{mg(pond.values["do"])}}</b></td></tr>
% end
% for index, hour in enumerate(hours):
<tr><td>{{rough_clock(hour.time)}}</td><td><b>{{mg(hour.q50)}}</b></td><td>{{mg(hour.q10)}}–{{mg(hour.q90)}}</td>
% if aerated_hours:
<td><b>{{mg(aerated_hours[index].q50)}}</b></td>
% end
</tr>
% end
</table>
</details>
% end
</section>
