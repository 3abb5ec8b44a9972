% # The id follows the fields, so a refresh never turns one button into another: it replaces it.
<form id="{{anchor('do', *fields.items(), *get('shown', ()))}}" method="post" action="act">
% include("hidden", fields=[*fields.items(), *get("shown", ())])
<button class="{{get('look', '')}}">{{label}}
% if get("caution"):
<span class="caution"><svg class="icon"><use href="#warning"/></svg> {{caution}}</span>
% end
</button>
</form>
