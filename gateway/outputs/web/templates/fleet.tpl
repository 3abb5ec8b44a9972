% level, headline, detail = verdict
% rebase("layout", title=f"{t(headline)} · {status.name}")
<section id="verdict" class="verdict whole {{level}}">
<svg class="icon"><use href="#{{level}}"/></svg>
<div>
<h1>{{t(headline)}}</h1>
<p>{{t(detail)}}</p>
</div>
</section>
% if problems:
<div id="problems" class="alarms warning">
% for problem in problems:
<p class="alarm"><svg class="icon"><use href="#warning"/></svg>{{t(problem)}}</p>
% end
</div>
% end
% include("alarms", place=None, alarms=[alarm for alarm in status.alarms if not alarm.pond])
% if len(calling := unanswered(status.alarms)) > 1:
% # It is not refreshed while it is open, so the button covers only what was there to be read.
<details id="waiting" class="more boxed" data-still>
<summary><svg class="icon"><use href="#ringing"/></svg>{{_("Acknowledge all ({count})", count=str(len(calling)))}}</summary>
<ul>
% for alarm in calling:
<li>{{_("{what}: {answer}", what=alarm.pond or status.name, answer=alarm.label)}}</li>
% end
</ul>
% include("button", label=_("Acknowledge the alarms in this list"), look="strong", fields={"command": "ack"}, shown=as_shown(calling))
</details>
% end
% for part, is_troubled in (("troubled", True), ("calm", False)):
<div id="{{part}}" class="cards farms">
% for card in (card for card in cards if card.troubled == is_troubled):
% heard = card.verdict
<article id="{{anchor('farm', card.farm)}}" class="card {{card.level}}">
<div class="head">
<h2>{{card.farm}}</h2>
<span class="state"><svg class="icon"><use href="#{{card.level}}"/></svg>{{card.headline if isinstance(card.headline, str) else t(card.headline)}}</span>
</div>
<div class="body">
% if not heard:
<p class="note">{{_("Its gateway has not joined the fleet yet, so you are not called for it.")}}</p>
% elif card.age is not None and not card.alarms:
<p class="note">{{_("{time} ago it said: {verdict}.", time=duration(card.age), verdict=heard.in_words)}}</p>
% elif card.age is None:
% if heard.detail and heard.level not in ("safe", "aerate"):
<p>{{heard.detail}}</p>
% end
% if pond := heard.pond:
<p class="now"><strong>{{pond.name}}</strong> <b>{{"?" if pond.do is None else mg(pond.do)}}<small>mg/L</small></b>
% if pond.low is not None:
<span class="note">{{_("Lowest ahead, unaerated: {low}", low=mg(pond.low))}}</span>
% end
% if pond.caveat:
<span class="caveat">{{pond.caveat}}</span>
% end
</p>
% end
% for shown in card.other_alarms:
<p class="alarm {{shown.severity}}"><svg class="icon" role="img" aria-label="{{t(severities[shown.severity])}}"><use href="#{{shown.severity}}"/></svg>
<span>{{shown.message}}
% if shown.acknowledged:
<strong>{{_("Acknowledged at the farm.")}}</strong>
% end
</span></p>
% end
% if heard.more_alarms:
<p class="note">{{_("Other alarms: {count}", count=str(heard.more_alarms))}}</p>
% end
% if card.unanswered is not None and not card.alarms:
<p class="urgent">{{_("Nobody has acknowledged for {time}.", time=duration(card.unanswered))}}</p>
% end
% end
% include("alarms", place=card.farm, alarms=card.alarms)
</div>
</article>
% end
</div>
% end
