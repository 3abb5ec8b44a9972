<details id="{{anchor('shelve', alarm.id)}}" class="more">
<summary>{{_("Shelve: {alarm}", alarm=alarm.label)}}</summary>
<p>{{_("A shelved alarm calls nobody until its time is up, or until matters get much worse. The aerators carry on.")}}</p>
<form id="{{anchor('shelf', alarm.id, alarm.calls)}}" class="fields" method="post" action="act">
% include("hidden", fields=[("command", "shelve"), ("kind", alarm.kind), *as_shown([alarm]), *([("pond", alarm.pond)] if alarm.pond else [])])
% include("minutes", choices=(30, 60, 120, 240, 480, 720))
<label>{{_("Why?")}} <input name="reason" maxlength="200" autocomplete="off"></label>
<button>{{_("Shelve this alarm")}}</button>
</form>
</details>
