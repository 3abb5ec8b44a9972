% rebase("layout", takes_typing=True, title=f"{pond.name}: {_('Limits, repairs and harvest')} · {status.name}")
% include("back", address=link("pond", name=pond.name), label=pond.name)
% if not may("manager"):
<section id="rights" class="panel column">
<p><b>{{_("Only the manager can change limits, shelve an alarm, or mark a repair or a harvest.")}}</b></p>
% if has_manager:
<a class="button" href="{{link('login', next=here)}}">{{_("Log in as the manager")}}</a>
% else:
<p>{{_("This farm has no manager's password yet. Set manager_password under [web] in the configuration.")}}</p>
% end
</section>
% end
<section id="limits" class="panel column">
<h1>{{_("The limits of {pond}", pond=pond.name)}}</h1>
<form id="{{anchor('limits', pond.name)}}" class="fields" method="post" action="act" autocomplete="off">
% include("hidden", fields=[("command", "configure"), ("pond", pond.name), *((f"shown_{key}", f"{value:g}") for key, value in values.items())])
% for key, field in fields.items():
% low, high = bounds[key]
<label class="setting"><span>{{t(field.label)}}
<small>{{_("from {low} to {high} {unit}", low=f"{low:g}", high=f"{high:g}", unit=field.unit) if may("manager") else field.unit}}</small></span>
% # A phone's decimal keyboard has no minus sign.
<input name="{{key}}" value="{{f'{values[key]:g}'}}" inputmode="{{'text' if low < 0 else 'decimal'}}" {{"required" if may("manager") else "disabled"}}></label>
% end
% if may("manager"):
<p class="note">{{_("A change goes into the diary, and lasts through restarts. A larger one needs a change of the configuration.")}}</p>
<button class="strong">{{_("Save the limits")}}</button>
% end
</form>
</section>
% if may("manager") and pond.aerators:
<section id="repairs" class="panel column">
<h2>{{_("Repairs")}}</h2>
<p>{{_("The gateway does not start an aerator that is under repair, and does not count on it. Anybody can put it back in use on the pond's page.")}}</p>
% include("isolator")
% for aerator in pond.aerators:
% if aerator.condition == "under_repair":
<p class="done">{{_("Under repair: {aerator}", aerator=aerator.name)}}</p>
% else:
% include("button", label=_("Mark {aerator} as under repair", aerator=aerator.name), fields={"command": "repair", "pond": pond.name, "aerator": aerator.name})
% end
% end
</section>
% end
% if pond.mode == "empty":
<section id="harvested" class="panel column">
<h2>{{_("This pond is marked as harvested")}}</h2>
% include("stocking")
</section>
% elif may("manager"):
<section id="harvest" class="panel column">
<h2>{{_("Harvest")}}</h2>
<p>{{_("A harvested pond gets no aeration and no alarms until it is marked as stocked. Do this only when no stock is left in it.")}}</p>
% include("isolator")
<form id="{{anchor('harvest', pond.name)}}" class="fields" method="post" action="act" autocomplete="off">
% include("hidden", fields=[("command", "mode"), ("pond", pond.name), ("mode", "empty")])
<label>{{_("To confirm, type the pond's name: {pond}", pond=pond.name)}} <input name="confirm" required autocapitalize="none" spellcheck="false"></label>
<button>{{_("Mark as harvested")}}</button>
</form>
</section>
% end
