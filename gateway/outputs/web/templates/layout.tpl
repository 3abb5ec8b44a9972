<!doctype html>
<html lang="{{'zh-Hans' if language == 'zh' else language}}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{{_("The gateway has stopped working") if get("frozen_for") else title}}</title>
<link rel="icon" href="{{asset('icon.svg')}}">
<link rel="stylesheet" href="{{asset('page.css')}}">
% if get("live"):
<noscript><meta http-equiv="refresh" content="30"></noscript>
% end
</head>
<body data-refresh-seconds="{{refresh_seconds}}">
% include("icons")
<div id="lost" role="alert" hidden data-seconds="{{_('This is how things stood {count} s ago.', count='{count}')}}"
  data-minutes="{{_('This is how things stood {count} min ago.', count='{count}')}}">
  <strong><svg class="icon"><use href="#unknown"/></svg>{{_("No connection to the gateway")}}</strong> <span></span>
</div>
<header id="top">
  <a class="farm" href="./"><img src="{{asset('icon.svg')}}" alt="">{{config.farm.name if session else "pondcast"}}</a>
  % if get("live"):
  <time>{{clock(status.time)}}</time>
  % end
  % for code, label, link in other_languages:
  <a class="quiet" lang="{{code}}" href="{{link}}">{{label}}</a>
  % end
</header>
<main id="main" class="{{'frozen' if get('frozen_for') else ''}}">
% if get("frozen_for"):
<p class="halt" role="alert"><strong>{{_("The gateway has stopped working")}}</strong>
  {{_("It has done nothing for {time}. Go and check the ponds.", time=duration(frozen_for))}}</p>
% end
{{!base}}
</main>
% if session and config.web.password:
<footer>
  <form method="post" action="logout">
    <input type="hidden" name="token" value="{{session.form_token}}">
    <button class="quiet">{{_("Log out")}}</button>
  </form>
</footer>
% end
<div id="toast" role="status" data-sending="{{_('Sending…')}}"
  data-failed="{{_('The gateway did not answer, so this may not have been done. Check, and try again.')}}"></div>
% if get("live"):
% # Inline, because a page whose script had failed to arrive would grow old without saying so.
<script>{{!script}}</script>
% end
</body>
</html>
