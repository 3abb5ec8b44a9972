<svg class="sketch" aria-hidden="true">
<svg viewBox="{{box}}" preserveAspectRatio="none">
<path class="night" d="{{sketch.nights}}"/><path class="limit warn" d="M0 {{sketch.frame.y(pond.limits.do_warn)}}H1000"/>
<path class="band" d="{{sketch.band}}"/><path class="aerated" d="{{sketch.aerated}}"/>
<path class="ahead" d="{{sketch.ahead}}"/><path class="past" d="{{sketch.past}}"/>
</svg>
<text x="4" y="{{sketch.frame.down(pond.limits.do_warn)}}" dy="13" class="warn">{{mg(pond.limits.do_warn)}}</text>
% if "do" in pond.values:
<circle class="{{'doubt' if pond.caveat else ''}}" cx="{{sketch.frame.across(status.time)}}" cy="{{sketch.frame.down(pond.values['do'])}}" r="4.5"/>
% end
</svg>
