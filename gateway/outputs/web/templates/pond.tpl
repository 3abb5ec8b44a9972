% rebase("layout", title=f"{pond.name}: {t(pond.headline)} · {status.name}")
% include("back", address="./", label=_("All ponds"), shown=pond.alarms)
<div id="pond" class="pond">
<article class="card {{pond.level}}">
<div class="head">
<h1>{{pond.name}}</h1>
<span class="state"><svg class="icon"><use href="#{{pond.level}}"/></svg>{{t(pond.headline)}}</span>
</div>
<div class="body">
<div class="facts">
% include("oxygen", pond=pond)
% if pond.plan:
<div class="chips"><p class="plan">{{t(pond.plan)}}</p></div>
% end
% include("advice", pond=pond, told=pond.alarms)
</div>
<div class="todo">
% include("alarms", place=pond.name, alarms=pond.alarms, offers_shelf=True)
% include("actions", pond=pond)
% if pond.mode == "empty":
% include("stocking")
% end
<a id="enter" class="button" href="{{link('record', name=pond.name)}}"><svg class="icon"><use href="#write"/></svg>{{_("Enter readings or feed")}}</a>
</div>
</div>
</article>

<section id="history" class="panel wide">
<div class="title">
<h2>{{_("Dissolved oxygen")}} <small>mg/L</small></h2>
<nav class="spans">
% for span, label in ((2, _("2 days")), (14, _("2 weeks")), (91, _("3 months")), (365, _("1 year"))):
<a href="{{link('pond', name=pond.name, days=span)}}#history" aria-current="{{'true' if span == days else 'false'}}">{{label}}</a>
% end
</nav>
</div>
% include("chart", pond=pond)
</section>

% include("aerators")
% include("water")
% include("forecast")
% include("demand")

<section class="panel full">
<h2>{{_("What happened lately")}}</h2>
% include("entries", names_ponds=False)
<nav id="papers" class="actions">
<a class="button" href="{{link('diary', name=pond.name)}}">{{_("The whole diary")}}</a>
<a class="button" href="{{link('settings', name=pond.name)}}">{{_("Limits, repairs and harvest")}}</a>
<a class="button" href="{{link('log.csv', name=pond.name)}}" download>{{_("Download the history (CSV)")}}</a>
</nav>
</section>
</div>
