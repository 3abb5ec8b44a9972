% do = pond.values.get("do")
<div class="figures">
<div class="now">
<span class="label">{{_("Oxygen now")}}</span>
% if do is not None:
<b>{{mg(do)}}<small>mg/L</small></b>
% if pond.caveat:
<span class="note caveat">{{t(pond.caveat)}}</span>
% end
% if pond.minutes_left is not None and 0 < pond.minutes_left <= 120:
<span class="note urgent">{{_("at this rate, critical in about {time}", time=duration(60 * max(1, pond.minutes_left)))}}</span>
% elif "temp" in pond.values and not pond.caveat:
<span class="note">{{_("water {temp} °C", temp=f"{pond.values['temp']:.1f}")}}</span>
% end
% else:
<b class="missing">{{"?" if pond.level == "unknown" else "–"}}</b>
% if pond.caveat:
<span class="note caveat">{{t(pond.caveat)}}</span>
% end
% if (pond.age or 0) >= 60 and pond.mode != "empty":
<span class="note urgent">{{_("last read {time} ago", time=duration(pond.age))}}</span>
% end
% if pond.forecast and pond.forecast.estimate:
<span class="note">{{_("estimated {do} mg/L from other probes", do=mg(pond.forecast.estimate.q50))}}</span>
% end
% end
</div>
% if pond.mode != "empty":
<div class="low">
<span class="label">{{_("Tonight's low") if (pond if pond.low else status).sees_the_night else _("Low in next 12 h")}}</span>
% if pond.low:
<b>{{mg(pond.low.do)}}<small>mg/L</small></b>
% if pond.low.time == status.time:
<span class="note">{{_("now, which is below the forecast")}}</span>
% elif pond.aerators and pond.low.do <= pond.limits.do_aerate:
<span class="note">{{_("around {time} unless aerated", time=rough_clock(pond.low.time))}}</span>
% else:
<span class="note">{{_("around {time}", time=rough_clock(pond.low.time))}}</span>
% end
% if pond.low.may_fall_further:
<span class="note">{{_("may fall further")}}</span>
% end
% else:
<b class="missing">–</b>
<span class="note">{{_("no forecast")}}</span>
% end
</div>
% end
</div>
