% level, headline, detail = status.level, status.headline, status.detail
% rebase("layout", live=True, title=f"{t(headline)} · {config.farm.name}")
<section class="verdict {{level}}">
<svg class="icon"><use href="#{{level}}"/></svg>
<div>
<h1>{{t(headline)}}</h1>
% if detail:
<p>{{t(detail)}}</p>
% end
</div>
% ids = unanswered(status.alarms)
% if len({alarm.pond for alarm in status.alarms if alarm.id in ids}) > 1:
% include("button", label=_("Acknowledge all {count}", count=str(len(ids))), fields={"command": "ack", "id": " ".join(ids)})
% end
</section>
% include("alarms", alarms=[alarm for alarm in status.alarms if alarm.pond is None])
% troubled = sum(pond.troubled for pond in status.ponds)
% for group in filter(None, (status.ponds[:troubled], status.ponds[troubled:])):
<div class="cards">
% for pond in group:
% include("card", pond=pond)
% end
</div>
% end
