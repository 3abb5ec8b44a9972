% from gateway.outputs.report.period import recent_months
<details id="reports" class="more boxed">
<summary>{{_("The month's report")}}</summary>
<form id="report" class="fields" method="get" action="report">
<label>{{_("Which month?")}} <select name="month">
% for month, is_usual in recent_months(status.time, zone):
<option {{"selected" if is_usual else ""}}>{{month}}</option>
% end
</select></label>
<button class="strong" name="form" value="html">{{_("Open it to read or print")}}</button>
<button name="form" value="csv">{{_("Download it as a spreadsheet")}}</button>
</form>
</details>
