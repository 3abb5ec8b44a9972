% # Each level has a shape of its own, so that nothing rests on colour.
<svg class="sprite" aria-hidden="true">
<symbol id="critical" viewBox="0 0 24 24"><path d="M8 2h8l6 6v8l-6 6H8l-6-6V8zM12 7v6m0 4v0"/></symbol>
<symbol id="warning" viewBox="0 0 24 24"><path d="M12 3l10 18H2zM12 10v4m0 3.5v0"/></symbol>
<symbol id="unknown" viewBox="0 0 24 24"><path d="M3 3h18v18H3zM9.3 9.5a2.7 2.7 0 1 1 2.7 3v1m0 3.5v0"/></symbol>
<symbol id="aerate" viewBox="0 0 24 24"><circle cx="8" cy="15.5" r="5.5"/><circle cx="18.5" cy="8.5" r="3"/><circle cx="10.5" cy="4" r="1.5"/></symbol>
<symbol id="safe" viewBox="0 0 24 24"><circle cx="12" cy="12" r="10"/><path d="M7.5 12.5l3 3 6-7"/></symbol>
<symbol id="waiting" viewBox="0 0 24 24"><circle cx="12" cy="12" r="10"/><path d="M12 6.5V12l3.5 2"/></symbol>
<symbol id="empty" viewBox="0 0 24 24"><path d="M2 8l4 10h12l4-10"/></symbol>
<symbol id="notice" viewBox="0 0 24 24"><circle cx="12" cy="12" r="10"/><path d="M12 11v6m0-10v0"/></symbol>
<symbol id="off" viewBox="0 0 24 24"><path d="M8 6v12m8-12v12"/></symbol>
<symbol id="hand" viewBox="0 0 24 24"><circle cx="12" cy="7.5" r="4"/><path d="M4 21a8 7 0 0 1 16 0"/></symbol>
<symbol id="refused" viewBox="0 0 24 24"><path d="M6 6l12 12M18 6L6 18"/></symbol>
<symbol id="done" viewBox="0 0 24 24"><path d="M4 12.5l5.5 5.5L20 6.5"/></symbol>
<symbol id="ringing" viewBox="0 0 24 24"><path d="M4 17.5h16l-2-3V10a6 6 0 0 0-12 0v4.5zM10.5 21h3"/></symbol>
<symbol id="write" viewBox="0 0 24 24"><path d="M4 20l1-5L16 4l4 4L9 19z"/></symbol>
<symbol id="language" viewBox="0 0 24 24"><g stroke-width="1.7"><circle cx="12" cy="12" r="10"/><ellipse cx="12" cy="12" rx="4.3" ry="10"/><path d="M2 12h20"/></g></symbol>
<symbol id="next" viewBox="0 0 24 24"><path d="M9 5l7 7-7 7"/></symbol>
<symbol id="back" viewBox="0 0 24 24"><path d="M15 5l-7 7 7 7"/></symbol>
</svg>
