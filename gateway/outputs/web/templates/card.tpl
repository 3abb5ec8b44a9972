<article id="{{anchor('pond', pond.name)}}" class="card {{pond.level}}">
<a class="head" href="{{pond_link(pond.name)}}">
<h2>{{pond.name}}</h2>
<span class="state"><svg class="icon"><use href="#{{pond.level}}"/></svg>{{t(pond.headline)}}</span>
<svg class="icon"><use href="#next"/></svg>
</a>
<div class="body">
<div class="facts">
% include("oxygen", pond=pond)
% if sketch := sketches.get(pond.name):
<svg class="sketch" aria-hidden="true">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="night" d="{{sketch.nights}}"/><path class="limit warn" d="M0 {{sketch.frame.y(pond.limits.do_warn)}}H1000"/>
<path class="band" d="{{sketch.band}}"/><path class="aerated" d="{{sketch.aerated}}"/>
<path class="ahead" d="{{sketch.ahead}}"/><path class="past" d="{{sketch.past}}"/>
</svg>
<text x="4" y="{{sketch.frame.down(pond.limits.do_warn)}}" dy="13" class="warn">{{mg(pond.limits.do_warn)}}</text>
% if "do" in pond.values:
<circle cx="{{sketch.frame.across(status.time)}}" cy="{{sketch.frame.down(pond.values['do'])}}" r="4.5"/>
% end
</svg>
% end
% if pond.aerators or pond.plan:
<div class="chips">
% for aerator in pond.aerators:
% include("aerator", aerator=aerator)
% end
% if pond.plan:
<p class="plan">{{t(pond.plan)}}</p>
% end
</div>
% end
</div>
<div class="todo">
% include("alarms", alarms=[a for a in pond.alarms if a.pond and not a.repeats_forecast])
% include("actions", pond=pond)
</div>
</div>
</article>
