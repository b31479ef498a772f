// The editor's text is now in force, so the tab need not keep it.
"use strict";
sessionStorage.removeItem("draft");
history.replaceState(null, "", location.pathname);
