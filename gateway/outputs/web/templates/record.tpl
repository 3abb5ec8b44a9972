% rebase("layout", takes_typing=True, title=f"{pond.name}: {_('Enter readings or feed')} · {status.name}")
% include("back", address=link("pond", name=pond.name), label=pond.name)
<section id="enter" class="panel column">
<div>
<h1>{{pond.name}}</h1>
<p class="note">{{_("Fill in only what you have. Hold the meter beside the probe.")}}</p>
</div>
<form id="{{anchor('record', pond.name)}}" class="fields pairs" method="post" action="act" autocomplete="off" data-draft>
% include("hidden", fields=[("command", "record"), ("pond", pond.name)])
% for key, field in readings.items():
<label><span>{{t(field.label)}} <small>{{field.unit}}</small></span><input name="{{key}}" inputmode="decimal"></label>
% end
<label class="whole">{{_("Note")}} <textarea name="note" rows="2" maxlength="1200"></textarea></label>
<label class="tick whole"><input type="checkbox" name="cleaned" value="true">{{_("I cleaned the probes")}}</label>
<label class="tick whole"><input type="checkbox" name="calibrated" value="true">{{_("I calibrated the probes")}}</label>
<label>{{_("Time, if it was earlier")}} <input type="time" name="time"></label>
<label>{{_("Day, if over 24 hours ago")}} <input type="date" name="day" max="{{today}}"></label>
<button class="strong whole">{{_("Save for {pond}", pond=pond.name)}}</button>
</form>
% if next_pond:
<a id="onward" class="button" href="{{link('record', name=next_pond)}}">{{_("Next pond: {pond}", pond=next_pond)}}<svg class="icon"><use href="#next"/></svg></a>
% end
</section>
<section id="entered" class="panel column">
<h2>{{_("Entered lately")}}</h2>
% include("entries", names_ponds=False)
</section>
