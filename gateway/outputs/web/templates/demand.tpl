% if demand := pond.demand:
<section id="demand" class="panel">
<h2>{{_("Are the aerators big enough?") if pond.aerators else _("Oxygen use at night")}}</h2>
<p>{{t(demand.summary)}}</p>
% frame, first, last, bars = demand_plot
<svg class="sketch" role="img" aria-label="{{_('Oxygen use at night')}}">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="run" d="{{bars}}"/>
% if demand.delivered is not None:
<path class="limit warn" d="M0 {{frame.y(demand.delivered)}}H1000"/>
% end
</svg>
</svg>
<p class="title note"><span>{{date(first)}}</span><span>{{date(last)}}</span></p>
<ul class="legend">
<li><svg><path class="run" d="M0 1h24v12H0z"/></svg>{{_("used each night")}}</li>
% if demand.delivered is not None:
<li><svg><path class="limit warn" d="M1 7h22"/></svg>{{_("can be delivered at {do} mg/L", do=mg(pond.limits.do_warn))}}</li>
% end
</ul>
% if demand.delivered is None and pond.aerators:
<p class="note">{{_("The strength of the aerators is not known until they have run at night.")}}</p>
% end
</section>
% end
