// The page works without this. It keeps to what old phones run.
(function () {
  var state = document.body.getAttribute("data-state"), form = document.forms[0];
  function follow(pause) {
    setTimeout(function () {
      var request = new XMLHttpRequest();
      request.open("GET", "?state");
      request.timeout = 10000;
      request.onloadend = function () {
        if (request.status == 200 && request.responseText != state) location.replace("?wait");
        else follow(2000);
      };
      request.send();
    }, pause);
  }
  // A page that is confirming a payment changes within a moment.
  if (state) follow(500);
  if (form) form.onsubmit = function () {
    var button = form.querySelector("button");
    button.textContent = button.getAttribute("data-busy");
    if (form.phone) sessionStorage.setItem(location.pathname, form.phone.value);
  };
  window.onpageshow = function (event) {
    if (event.persisted) location.replace("?");
  };
  [].forEach.call(document.querySelectorAll("time"), function (time) {
    var parts = { day: "numeric", month: "long", year: "numeric", hour: "numeric", minute: "2-digit" };
    time.textContent = new Date(time.getAttribute("datetime")).toLocaleString({ en: "en-GB", fr: "fr" }[document.documentElement.lang], parts);
  });
  // Sika shows no number, so the tab itself keeps it for another try. This is last, as a browser may refuse it.
  if (form && form.phone) {
    var number = form.phone.value = form.phone.value || sessionStorage.getItem(location.pathname) || "";
    form.phone.setSelectionRange(number.length, number.length);
  }
})();
