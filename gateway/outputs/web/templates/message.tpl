% rebase("layout", title="pondcast")
<section class="panel narrow">
<p id="reply">{{t(message)}}</p>
<a class="button" href="{{get('back', './')}}">{{_("Go back")}}</a>
</section>
