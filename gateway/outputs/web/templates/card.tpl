% pond = verdict.pond
<article id="{{anchor('pond', pond.name)}}" class="card {{verdict.level}}">
<a class="head" href="{{pond_link(pond.name)}}">
<h2>{{pond.name}}</h2>
<span class="state"><svg class="icon"><use href="#{{verdict.level}}"/></svg>{{t(verdict.headline)}}</span>
<svg class="icon"><use href="#next"/></svg>
</a>
<div class="body">
<div class="facts">
% include("oxygen", pond=pond, verdict=verdict)
% if sketch := sketches.get(pond.name):
<svg class="sketch" aria-hidden="true">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="night" d="{{sketch.nights}}"/><path class="limit warn" d="M0 {{sketch.frame.y(pond.limits.do_warn)}}H1000"/>
<path class="band" d="{{sketch.band}}"/><path class="aided" d="{{sketch.aided}}"/>
<path class="ahead" d="{{sketch.ahead}}"/><path class="past" d="{{sketch.past}}"/>
</svg>
<text x="4" y="{{sketch.frame.down(pond.limits.do_warn)}}" dy="13" class="warn">{{mg(pond.limits.do_warn)}}</text>
% if "do" in pond.values:
<circle cx="{{sketch.frame.across(status.time)}}" cy="{{sketch.frame.down(pond.values['do'])}}" r="4.5"/>
% end
</svg>
% end
% if pond.aerators or verdict.plan:
<div class="chips">
% for aerator in pond.aerators:
% include("aerator", aerator=aerator)
% end
% if verdict.plan:
<p class="plan">{{t(verdict.plan)}}</p>
% end
</div>
% end
</div>
<div class="todo">
% include("alarms", alarms=[a for a in verdict.alarms if not repeats_forecast(a)])
% include("actions", pond=pond)
</div>
</div>
</article>
