% period = _("{start} to {end}", start=str(figures.period.first), end=str(figures.period.last))
<!doctype html>
<html lang="{{language.tag}}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{{figures.farm.name}} · {{period}}</title>
<style>{{!style}}</style>
</head>
<body>
<section>
<header><h1>{{figures.farm.name}}</h1><p>{{_("Pond report")}} · {{period}}</p></header>
% if caveats:
<ul class="caveats">
% for caveat in caveats:
<li>{{t(caveat)}}</li>
% end
</ul>
% end
% for table in tables.farm_tables(figures):
% include("table", table=table, of="")
% end
<aside>
<h3>{{_("How to read this report")}}</h3>
<p>{{_("It shows what the farm's probes and staff recorded. It is not a certificate, and it makes no claim of compliance with any standard.")}}</p>
<p>{{_("A reading counts until the next one. After three missed readings a gap begins. Nothing is known of the water in a gap, so it adds no hours below a limit. A shaded row means that oxygen reached the warning limit.")}}
{{_("The sign ≥ means that a part of the figure is unknown. A dash means that nothing was recorded.")}}</p>
% if figures.has_ledger:
<p>{{_("Energy is the running time multiplied by the rated power. It is an estimate, not a meter reading, and the cost has no fixed charges or taxes.")}}
{{_("The time to an answer is counted from the start of the trouble. Notices are not listed.")}}</p>
% end
<p>{{_("Times are on the farm's clock. This report was made by pondcast {version}.", version=version)}}
{{_("Numbers have a decimal point, and no separator between thousands. Full dates give the year, the month and then the day.")}}
{{t(MODEL_TRANSLATED) if language.is_model_translated else ""}}</p>
</aside>
</section>
% for pond in figures.ponds:
% species = dict.fromkeys(each.setup.species for each in pond.stretches if each.setup)
<section>
<header><h2>{{pond.name}}</h2><p>{{" · ".join([*species, figures.farm.name, period])}}</p></header>
% plot = chart.chart(figures, pond)
% if plot:
<figure>
<svg viewBox="-28 -8 {{chart.WIDTH + 42}} {{chart.HEIGHT + 28}}" role="img" aria-label="{{_('Lowest to highest oxygen of each day, mg/L')}}">
% for y, value in plot.values:
<path class="grid" d="M0 {{y}}H{{chart.WIDTH}}"/><text x="-6" y="{{y}}" dy="3" text-anchor="end">{{value}}</text>
% end
% for x, label in plot.dates:
<text class="date" x="{{x}}" y="{{chart.HEIGHT + 15}}" text-anchor="middle">{{t(label)}}</text>
% end
<path class="range" stroke-width="{{plot.bar_width}}" d="{{plot.bars}}"/>
% for key, line in plot.limits.items():
<path class="{{key}}" d="{{line}}"/>
% end
<path class="lows" d="{{plot.lows}}"/>
</svg>
<figcaption>
<span><svg viewBox="0 0 24 10"><path class="range" stroke-width="10" d="M4 5H20"/></svg>{{_("Lowest to highest oxygen of each day, mg/L")}}</span>
% for key in plot.limits:
<span><svg viewBox="0 0 24 10"><path class="{{key}}" d="M0 5H24"/></svg>{{t(tables.DO_LIMITS[key])}}</span>
% end
</figcaption>
</figure>
% end
% for table in tables.pond_tables(figures, pond):
% include("table", table=table, of=pond.name)
% end
</section>
% end
</body>
</html>
