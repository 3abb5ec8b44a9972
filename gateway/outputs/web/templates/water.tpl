<section class="panel water">
<h2>{{_("Water")}}</h2>
<dl class="tiles">
% for tile in tiles:
<div class="{{'outside' if tile.outside else ''}}">
<dt>{{t(tile.label)}}</dt>
<dd><b>
% if tile.outside:
<svg class="icon"><use href="#warning"/></svg>
% end
{{tile.value or "–"}}<small>{{tile.unit if tile.value else ""}}</small></b>
% for note in tile.notes:
<span class="note">{{t(note)}}</span>
% end
</dd>
</div>
% end
</dl>
% for probe in pond.probes:
<p class="row"><span>{{_("Probe {probe}", probe=probe.label)}}</span>
% if probe.correction is not None and probe.condition == "good":
<span class="caveat">{{_("{gap} mg/L off the handheld meter", gap=f"{probe.correction:+.1f}")}}</span>
% else:
<span class="{{'note' if probe.condition in ('good', 'waiting') else 'urgent'}}">{{t(conditions[probe.condition])}}</span>
% end
</p>
% end
</section>
