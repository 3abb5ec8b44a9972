% rebase("layout", title=f"{_('Log in')} · pondcast")
<form class="panel narrow" method="post" action="login">
<h1>{{_("Log in")}}</h1>
<input type="hidden" name="next" value="{{onward}}">
% if problem:
<p id="reply" class="urgent" role="alert">{{t(problem)}}</p>
% end
<label>{{_("Your name")}} <span class="note">{{_("(noted beside what you do)")}}</span>
<input name="name" value="{{name}}" maxlength="40" autocomplete="username"></label>
<label>{{t(password_words) if defined("password_words") else _("The workers' or the manager's password")}}
<input name="password" type="password" required autocomplete="current-password"></label>
<button class="strong">{{_("Log in")}}</button>
</form>
