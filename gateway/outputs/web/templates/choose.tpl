% rebase("layout", title=f"{_('Enter readings or feed')} · {status.name}")
% include("back", address="./", label=_("All ponds"))
<section id="choose" class="panel column">
<h1>{{_("For which pond?")}}</h1>
<nav class="choices">
% for name in names:
<a class="button" href="{{link('record', name=name)}}">{{name}}</a>
% end
</nav>
</section>
