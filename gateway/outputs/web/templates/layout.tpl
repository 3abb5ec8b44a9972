<!doctype html>
<html lang="{{language.tag}}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{{_("The gateway has stopped working") if frozen_for else title}}</title>
<link rel="icon" href="{{asset('icon.svg')}}">
<link id="style" rel="stylesheet" href="{{asset('page.css')}}">
% if refresh_seconds and not get("takes_typing"):
<noscript><meta http-equiv="refresh" content="30"></noscript>
% end
</head>
<body data-refresh-seconds="{{refresh_seconds or ''}}">
% include("icons")
<div id="lost" role="alert" hidden data-seconds="{{_('This is how things stood {count} s ago.', count='{count}')}}"
  data-minutes="{{_('This is how things stood {count} min ago.', count='{count}')}}">
  <strong><svg class="icon"><use href="#unknown"/></svg>{{t(lost_words) if defined("lost_words") else _("No connection to the gateway")}}</strong> <span></span>
</div>
<header id="top">
  <a class="farm" href="./"><img src="{{asset('icon.svg')}}" alt=""><span>{{get("farm_name", "pondcast")}}</span></a>
  % if refresh_seconds:
  <time>{{clock(status.time)}}</time>
  % end
  % if other_languages:
  <details id="languages">
    <summary aria-label="{{_('Language')}}"><svg class="icon"><use href="#language"/></svg></summary>
    <nav>
    % for other, address in other_languages:
    <a lang="{{other.tag}}" href="{{address}}">{{other.name}}</a>
    % end
    </nav>
  </details>
  % end
</header>
<main id="main" class="{{'frozen' if frozen_for else ''}}">
% if frozen_for:
<p id="halt" role="alert"><strong>{{_("The gateway has stopped working")}}</strong>
  {{_("It has done nothing for {time}. Go and check the ponds.", time=duration(frozen_for))}}</p>
% end
{{!base}}
</main>
% if language.is_model_translated:
<p id="translated" class="note">{{t(MODEL_TRANSLATED)}}</p>
% end
% if may("worker"):
<footer>
  <form method="post" action="logout">
    <input type="hidden" name="token" value="{{session.form_token}}">
    <span>{{_("{name} is logged in as the manager.", name=session.name) if may("manager") else _("{name} is logged in as a worker.", name=session.name)}}</span>
    <button class="quiet">{{_("Log out")}}</button>
  </form>
</footer>
% end
<div id="toasts">
<p id="missed" aria-live="assertive" data-text="{{_('The page had just changed, so that tap did nothing. Look, and tap again.')}}"></p>
<p id="toast" role="status" class="{{'failed' if notice else ''}}" data-sending="{{_('Sending…')}}"
  data-failed="{{_('The gateway did not answer, so this may not have been done. Check, and try again.')}}">{{t(notice) if notice else ""}}</p>
</div>
% if session:
% # Inline, because a page whose script had failed to arrive would grow old without saying so.
<script>{{!script}}</script>
% end
</body>
</html>
