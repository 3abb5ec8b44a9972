<form method="post" action="act">
% for field, value in {"token": session.form_token, **fields}.items():
<input type="hidden" name="{{field}}" value="{{value}}">
% end
<button class="{{get('look', '')}}">{{label}}</button>
</form>
