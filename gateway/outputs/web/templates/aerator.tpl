% look, icon = ("doubt", "warning") if aerator.fault else {True: ("on", "aerate"), False: ("", "off"), None: ("doubt", "unknown")}[aerator.runs]
<span class="chip {{look}}"><svg class="icon"><use href="#{{icon}}"/></svg><span><span>{{aerator.name}}</span> <b>{{t(aerator.condition.label)}}</b></span></span>
