% # One line for each of `ponds`.
<section id="{{part}}" class="lines">
<div class="columns"><h2>{{heading}}</h2><span>{{_("Oxygen now")}}</span><span>{{_("Tonight's low") if status.sees_the_night else _("Low in next 12 h")}}</span></div>
% for pond in ponds:
<a id="{{anchor(part, pond.name)}}" class="line {{pond.level}}" href="{{link('pond', name=pond.name)}}">
<svg class="icon"><use href="#{{pond.level}}"/></svg>
<span class="words"><strong>{{pond.name}}</strong> <span class="state">{{t(pond.headline)}}</span>
% if running := sum(aerator.runs is True for aerator in pond.aerators):
<span class="running">{{t(counted("{count} running", "{count} running", running))}}</span>
% end
% if unanswered(alarm for alarm in pond.alarms if alarm.pond):
<svg class="icon" role="img" aria-label="{{_('Not acknowledged')}}"><use href="#ringing"/></svg>
% end
% if pond.caveat:
<span class="aside">{{t(pond.caveat)}}</span>
% end
% if pond.shortfall and pond.level == "warning":
<span class="aside">{{t(pond.shortfall.advice)}}</span>
% elif not pond.troubled and pond.feed.until and pond.feed.until - status.time < 3 * 3600:
<span class="aside">{{t(pond.feed.message)}}</span>
% end
% for aerator in pond.aerators:
% if aerator.fault or aerator.condition in ("off_by_hand", "under_repair"):
<span class="aside">{{_("{what}: {answer}", what=aerator.name, answer=aerator.condition.label)}}</span>
% end
% end
% for alarm in pond.alarms:
% if alarm.severity == "notice" and not alarm.repeats_forecast:
<span class="aside">{{t(alarm.label)}}</span>
% end
% end
</span>
<b>{{mg(pond.values["do"]) if "do" in pond.values else "?" if pond.level == "unknown" else "–"}}</b>
<span>{{mg(pond.low.do) if pond.low else "–"}}</span>
</a>
% end
</section>
