% # Inside every form that goes to `act`. `fields` has pairs of name and value.
% for field, value in (("token", session.form_token), ("attempt", attempt), ("back", here), *fields):
<input type="hidden" name="{{field}}" value="{{value}}">
% end
