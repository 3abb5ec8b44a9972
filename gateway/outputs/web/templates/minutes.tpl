<label>{{_("For how long?")}} <select name="minutes">
% for minutes in choices:
<option value="{{minutes}}" {{"selected" if minutes == 60 else ""}}>{{t(duration(60 * minutes))}}</option>
% end
</select></label>
