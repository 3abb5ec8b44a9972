<article id="{{anchor('pond', pond.name)}}" class="card {{pond.level}}">
<a class="head" href="{{link('pond', name=pond.name)}}">
<h2>{{pond.name}}</h2>
<span class="state"><svg class="icon"><use href="#{{pond.level}}"/></svg>{{t(pond.headline)}}</span>
<svg class="icon"><use href="#next"/></svg>
</a>
<div class="body">
<div class="facts">
% include("oxygen", pond=pond)
% if sketch := get("sketches", {}).get(pond.name):
% include("sketch", sketch=sketch)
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
% include("advice", pond=pond, told=[a for a in pond.alarms if a.serious])
</div>
<div class="todo">
% include("alarms", place=pond.name, alarms=[a for a in pond.alarms if a.pond and not a.repeats_forecast])
% include("actions", pond=pond)
</div>
</div>
</article>
