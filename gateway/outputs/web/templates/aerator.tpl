% if aerator.confirmed is None:
%   look, icon, state = "doubt", "unknown", _("no answer")
% elif aerator.confirmed:
%   look, icon, state = "on", "aerate", _("on")
% elif aerator.wanted:
%   look, icon, state = "doubt", "waiting", _("due to start")
% else:
%   look, icon, state = "", "off", _("off by hand") if aerator.override == "off" else _("off")
% end
<span class="chip {{look}}"><svg class="icon"><use href="#{{icon}}"/></svg><span>{{aerator.name}}</span> <b>{{state}}</b></span>
