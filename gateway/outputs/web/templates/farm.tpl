% level, headline, detail = status.level, status.headline, status.detail
% rebase("layout", title=f"{t(headline)} · {status.name}")
<section id="verdict" class="verdict {{level}}">
<svg class="icon"><use href="#{{level}}"/></svg>
<div>
<h1>{{t(headline)}}</h1>
% if detail:
<p>{{t(detail)}}</p>
% end
</div>
</section>
% if worst:
% include("lines", part="worst", heading=_("The worst pond") if worst.troubled else _("Closest to its limit"), ponds=[worst])
% end
% if waiting:
% # It is not refreshed while it is open, so the button covers only what was there to be read.
<details id="waiting" class="more boxed" data-still>
<summary><svg class="icon"><use href="#ringing"/></svg>{{_("Acknowledge all ({count})", count=str(len(waiting)))}}</summary>
<ul>
% for alarm in waiting:
<li class="alarm {{alarm.severity}}"><svg class="icon" role="img" aria-label="{{t(severities[alarm.severity])}}"><use href="#{{alarm.severity}}"/></svg>
<span>{{_("{what}: {answer}", what=alarm.pond or status.name, answer=alarm.label) if alarm.active else _("{place}: {alarm} (over)", place=alarm.pond or status.name, alarm=alarm.label)}}</span></li>
% end
</ul>
% include("button", label=_("Acknowledge the alarms in this list"), look="strong", fields={"command": "ack"}, shown=as_shown(waiting))
</details>
% end
% include("alarms", place=None, alarms=farm_alarms, offers_shelf=True)
% if cards:
<div id="cards" class="cards">
% for pond in cards:
% include("card", pond=pond)
% end
</div>
% end
% if troubled:
% include("lines", part="troubled", heading=_("Also in trouble"), ponds=troubled)
% end
% include("tools")
% if calm:
% include("lines", part="calm", heading=_("The other ponds") if cards else _("All ponds"), ponds=calm)
% end
<nav id="papers" class="actions">
<a class="button" href="diary">{{_("The farm's diary")}}</a>
</nav>
% include("reports")
