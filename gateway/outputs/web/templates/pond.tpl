% rebase("layout", live=True, title=f"{pond.name}: {t(pond.headline)} · {config.farm.name}")
<nav class="back"><a href="./"><svg class="icon"><use href="#back"/></svg>{{_("All ponds")}}</a>
% if elsewhere:
<a class="urgent" href="./"><svg class="icon"><use href="#critical"/></svg>{{_("Critical alarm elsewhere on the farm")}}</a>
% end
</nav>
<div class="pond">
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
</div>
<div class="todo">
% include("alarms", alarms=pond.alarms)
% include("actions", pond=pond)
</div>
</div>
</article>

<section class="panel wide">
<div class="title">
<h2>{{_("Dissolved oxygen")}} <small>mg/L</small></h2>
<nav class="spans">
% for span, label in ((2, _("2 days")), (14, _("2 weeks")), (91, _("3 months")), (365, _("1 year"))):
<a href="{{pond_link(pond.name)}}&days={{span}}" aria-current="{{'true' if span == days else 'false'}}">{{label}}</a>
% end
</nav>
</div>
% include("chart", pond=pond)
</section>

<section class="panel water">
<h2>{{_("Water")}}</h2>
<dl class="tiles">
% for tile in tiles:
<div class="{{'outside' if tile.outside else ''}}">
<dt>{{t(tile.label)}}</dt>
<dd><b>{{tile.value or "–"}}<small>{{tile.unit if tile.value else ""}}</small></b>
<span class="note">
% if tile.outside:
<svg class="icon"><use href="#warning"/></svg>
% end
{{t(tile.note)}}</span></dd>
</div>
% end
</dl>
% for probe in pond.probes:
<p class="row"><span>{{_("Probe {probe}", probe=probe.label)}}</span><span class="{{'note' if probe.condition in ('good', 'waiting') else 'urgent'}}">{{t(conditions[probe.condition])}}</span></p>
% end
</section>

<section class="panel">
<h2>{{_("Aerators")}}</h2>
% for aerator in pond.aerators:
% which = {"command": "aerator", "pond": pond.name, "aerator": aerator.name}
<div id="{{anchor('aerator', aerator.name)}}" class="motor">
<div>
% include("aerator", aerator=aerator)
<p>{{t(aerator.reason)}}
% if aerator.override_until:
· {{_("until {time}", time=clock(aerator.override_until))}}
% end
% if aerator.watts is not None:
· {{f"{aerator.watts:.0f}"}} W
% end
</p>
</div>
% if aerator.override:
% include("button", label=_("Back to automatic"), fields={**which, "state": "auto"})
% else:
% include("button", label=_("Run 1 hour"), fields={**which, "state": "on"})
% end
</div>
% end
% if not pond.aerators:
<p class="note">{{_("This pond has no aerator that the gateway can switch.")}}</p>
% elif config.web.password:
<details id="stop">
<summary>{{_("Stop an aerator for a while")}}</summary>
<p class="isolate"><svg class="icon"><use href="#warning"/></svg><span>{{_("Off here is not isolation: the motor can start at any moment. Lock the isolator before anyone enters the water.")}}</span></p>
<div class="actions">
% for aerator in pond.aerators:
% include("button", label=_("Stop {aerator} for 1 hour", aerator=aerator.name), fields={"command": "aerator", "pond": pond.name, "aerator": aerator.name, "state": "off"})
% end
</div>
</details>
% end
</section>

<section class="panel">
<h2>{{_("How good are the forecasts?")}}</h2>
% skill = pond.forecast.skill if pond.forecast else None
% if skill:
<dl class="tiles">
<div><dt>{{_("Usually off by")}}</dt><dd><b>{{f"{skill.mae:.2f}"}}<small>mg/L</small></b></dd></div>
<div><dt>{{_("Yesterday's curve")}}</dt><dd><b>{{f"{skill.yesterday_mae:.2f}"}}<small>mg/L</small></b></dd></div>
</dl>
% if skill.mae < skill.yesterday_mae:
<p class="note">{{_("The last {count} forecasts were closer than simply repeating the day before.", count=str(skill.forecasts))}}</p>
% else:
<p class="urgent">{{_("The last {count} forecasts were no better than repeating the day before: do not lean on them.", count=str(skill.forecasts))}}</p>
% end
% else:
<p class="note">{{_("No forecast has been checked against what happened yet. Aerators and alarms follow measured oxygen either way.")}}</p>
% end
% if hours:
<details id="hours">
<summary>{{_("The forecast hour by hour")}}</summary>
<table>
<tr><th>{{_("Time")}}</th><th>mg/L</th><th>{{_("likely range (80 %)")}}</th></tr>
% for time, low, middle, high in hours:
<tr><td>{{clock(time)}}</td><td><b>{{mg(middle)}}</b></td><td>{{mg(low)}}–{{mg(high)}}</td></tr>
% end
</table>
</details>
% end
</section>

<section class="panel full">
<div class="title">
<h2>{{_("What happened lately")}}</h2>
<a class="button" href="{{pond_link(pond.name, 'log.csv')}}" download>{{_("Download the history (CSV)")}}</a>
</div>
% for entry in diary:
<p class="entry"><time>{{date(entry.time)}} {{clock(entry.time)}}</time><span>{{t(entry.text)}}</span></p>
% end
% if not diary:
<p class="note">{{_("No alarms or actions yet.")}}</p>
% end
</section>
</div>
