% # The way back, and any critical alarm that this page does not show.
<nav id="way-back" class="back"><a href="{{address}}"><svg class="icon"><use href="#back"/></svg>{{label}}</a>
% if get("status") and any(alarm.wakes_someone and alarm not in get("shown", ()) for alarm in status.alarms):
<a class="urgent" href="./"><svg class="icon"><use href="#critical"/></svg>{{_("Critical alarm elsewhere on the farm") if get("shown") is not None else _("A critical alarm is calling")}}</a>
% end
</nav>
