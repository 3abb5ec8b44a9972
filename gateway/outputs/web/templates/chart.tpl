% frame, limits = chart.frame, pond.limits
% def when(spot):
%   if spot.span > 3600:
%     return date(spot.time)
%   end
%   times = dict.fromkeys((spot.time - spot.span / 2, spot.time + spot.span / 2))
%   return f"{date(min(times))} {'–'.join(map(rough_clock if spot.time > status.time else clock, times))}"
% end
% spots = "\n".join(f"{frame.x(spot.time)}\t{frame.y(spot.do)}\t{when(spot)}\t{t(spot.text)}" for spot in chart.spots)
<p id="readout" data-nothing="{{_('There is no value for this time.')}}"><b></b> <span>{{_("Tap the chart to see a value and its time.")}}</span></p>
<div class="plot">
<svg id="chart" class="chart" role="img" aria-label="{{_('Dissolved oxygen')}}" data-spots="{{spots}}">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="night" d="{{chart.nights}}"/>
<path class="outage" d="{{chart.outages}}"/>
<path class="danger" d="M0 {{frame.y(limits.do_critical)}}H1000V400H0Z"/>
<path class="grid" d="{{''.join(f'M0 {frame.y(value)}H1000' for value in frame.value_ticks())}}"/>
<path class="limit aerate" d="M0 {{frame.y(limits.do_aerate)}}H1000"/>
<path class="limit warn" d="M0 {{frame.y(limits.do_warn)}}H1000"/>
<path class="limit crit" d="M0 {{frame.y(limits.do_critical)}}H1000"/>
<path class="range" d="{{chart.range}}"/>
<path class="band" d="{{chart.band}}"/>
<path class="aerated" d="{{chart.aerated}}"/>
<path class="ahead" d="{{chart.ahead}}"/>
<path class="past" d="{{chart.past}}"/>
<path class="check" d="{{''.join(f'M{frame.x(time)} {frame.y(do)}h0' for time, do in chart.checks)}}"/>
</svg>
% for value in frame.value_ticks():
<text x="-8" y="{{frame.down(value)}}" dy="4" text-anchor="end">{{value}}</text>
% end
% for moment, on_phones in frame.time_ticks(zone):
% midnight = moment.hour == 0
<text class="{{'' if on_phones else 'minor'}} {{'date' if midnight else ''}}" x="{{frame.across(moment.timestamp())}}" y="100%" dy="19" text-anchor="middle">{{date(moment.timestamp()) if midnight else f"{moment:%H:%M}"}}</text>
% end
% if frame.end > status.time:
<line class="present" x1="{{frame.across(status.time)}}" x2="{{frame.across(status.time)}}" y1="0" y2="100%"/>
<text class="date" x="{{frame.across(status.time)}}" y="-7" text-anchor="middle">{{_("now")}}</text>
% if "do" in pond.values:
<circle class="{{'doubt' if pond.caveat else ''}}" cx="{{frame.across(status.time)}}" cy="{{frame.down(pond.values['do'])}}" r="5"/>
% end
% end
% if not (chart.past or chart.ahead):
<text class="blank" x="40%" y="25%" text-anchor="middle">{{_("No readings in this period")}}</text>
% end
<g id="cursor" visibility="hidden"><line y1="0" y2="100%"/><circle r="7"/></g>
</svg>
% for name, bars in chart.runs.items():
<div class="lane"><svg viewBox="{{box}}" preserveAspectRatio="none" aria-hidden="true"><path d="{{bars}}"/></svg><span>{{name}}</span></div>
% end
</div>
<ul class="legend">
% keys = [("past", t(chart.legend), True), ("check", _("by hand"), chart.checks), ("range", _("daily range"), chart.range)]
% keys += [("ahead", _("forecast without aeration") if pond.aerators else _("forecast"), chart.ahead)]
% keys += [("band", _("likely range (80 %)"), chart.band), ("aerated", _("with the working aerators on"), chart.aerated)]
% keys += [("limit aerate", _("aerate at {do}", do=mg(limits.do_aerate)), True)]
% keys += [("limit warn", _("warning {do}", do=mg(limits.do_warn)), True)]
% keys += [("limit crit", _("critical {do}", do=mg(limits.do_critical)), True)]
% keys += [("run", _("aerator running"), chart.runs), ("night", _("night"), chart.nights), ("outage", _("gateway off"), chart.outages)]
% for look, label, drawn in keys:
% if drawn:
<li><svg><path class="{{look}}" d="{{'M0 1h24v12H0z' if look in ('range', 'band', 'run', 'night', 'outage') else 'M12 7h0' if look == 'check' else 'M1 7h22'}}"/></svg>{{label}}</li>
% end
% end
</ul>
