% level, headline, detail = banner
% rebase("layout", live=True, title=f"{t(headline)} · {config.farm.name}")
<section class="verdict {{level}}">
<svg class="icon"><use href="#{{level}}"/></svg>
<div>
<h1>{{t(headline)}}</h1>
% if detail:
<p>{{t(detail)}}</p>
% end
</div>
% unanswered = [alarm.id for alarm in status.alarms if awaits_acknowledgement(alarm)]
% if len(unanswered) > 1:
% # By id, so that an alarm raised after this page was drawn is not acknowledged unseen.
% include("button", label=_("Acknowledge all {count}", count=str(len(unanswered))), fields={"command": "ack", "id": "\n".join(unanswered)})
% end
</section>
<div class="alarms">
% include("alarms", alarms=[alarm for alarm in status.alarms if alarm.pond is None])
</div>
<div class="cards">
% for verdict in verdicts:
% pond = verdict.pond
<article id="{{anchor('pond', pond.name)}}" class="card {{verdict.level}}">
<a class="head" href="{{pond_link(pond.name)}}">
<h2>{{pond.name}}</h2>
<span class="state"><svg class="icon"><use href="#{{verdict.level}}"/></svg>{{t(verdict.headline)}}</span>
<svg class="icon"><use href="#next"/></svg>
</a>
% include("oxygen", pond=pond, verdict=verdict)
% if sketch := sketches.get(pond.name):
<svg class="sketch" aria-hidden="true">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="night" d="{{sketch.nights}}"/><path class="limit warn" d="M0 {{sketch.frame.y(pond.limits.do_warn)}}H1000"/>
<path class="band" d="{{sketch.band}}"/><path class="ahead" d="{{sketch.ahead}}"/><path class="past" d="{{sketch.past}}"/>
</svg>
<text x="4" y="{{sketch.frame.down(pond.limits.do_warn)}}" dy="-4" class="warn">{{mg(pond.limits.do_warn)}}</text>
% if "do" in pond.values:
<circle cx="{{sketch.frame.across(status.time)}}" cy="{{sketch.frame.down(pond.values['do'])}}" r="4.5"/>
% end
</svg>
% end
<div class="chips">
% for aerator in pond.aerators:
% include("aerator", aerator=aerator)
% end
% if verdict.plan:
<p class="plan">{{t(verdict.plan)}}</p>
% end
</div>
<div class="alarms">
% include("alarms", alarms=[a for a in verdict.alarms if not repeats_forecast(a)])
</div>
% include("actions", pond=pond)
</article>
% end
</div>
