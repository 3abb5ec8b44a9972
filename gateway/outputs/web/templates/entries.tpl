<div id="entries" class="entries">
% if unreadable:
<p class="urgent">{{_("The history cannot be read, so the diary and the charts are not complete.")}}</p>
% elif not entries:
<p class="note">{{_("There is nothing in the diary for these days.")}}</p>
% end
% day = None
% for entry in entries:
% if day != (day := date(entry.time)):
<h3>{{day}}</h3>
% end
<div class="entry {{entry.icon}}">
<time>{{clock(entry.time)}}</time><svg class="icon"><use href="#{{'refused' if entry.icon == 'struck' else entry.icon}}"/></svg>
<div>
% if names_ponds and entry.pond:
<p class="place">{{entry.pond}}</p>
% end
<p><b>{{t(entry.title)}}</b></p>
% for line in entry.lines:
<p>{{t(line)}}</p>
% end
% if entry.remark:
<p class="note">{{t(entry.remark)}}</p>
% end
% if entry.by:
<p class="note">{{_("By: {who}", who=entry.by)}}</p>
% end
% if entry.id and get("offers_strike") and may("manager"):
<details id="strike-{{entry.id}}" class="more">
<summary>{{_("Strike out")}}</summary>
% include("button", label=_("Strike out this entry"), fields={"command": "strike", "pond": entry.pond, "entry": entry.id})
</details>
% end
</div>
</div>
% end
</div>
