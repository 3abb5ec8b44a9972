% heading = _("The diary of {pond}", pond=name) if name else _("The farm's diary")
% rebase("layout", title=f"{heading} · {farm_name}")
% include("back", address=link("pond", name=name) if name else "./", label=name or _("All ponds"))
<section class="panel column">
<div>
<h1>{{heading}}</h1>
<p class="note">{{_("From {first} to {last}", first=date(since), last=date(until))}}</p>
</div>
% include("entries", names_ponds=name is None, offers_strike=True)
<nav class="actions">
<a class="button" href="{{link('diary', name=name, day=earlier)}}"><svg class="icon"><use href="#back"/></svg>{{_("Earlier")}}</a>
% if later:
<a class="button" href="{{link('diary', name=name, day=later)}}">{{_("Later")}}<svg class="icon"><use href="#next"/></svg></a>
% end
</nav>
<form class="fields pairs" action="diary">
% if name:
<input type="hidden" name="name" value="{{name}}">
% end
<label>{{_("Another day")}} <input type="date" name="day" value="{{last_day}}" max="{{today}}"></label>
<button>{{_("Show")}}</button>
</form>
</section>
