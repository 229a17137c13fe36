/**
 * Sends forms to the REST API, so that the dashboard can do nothing that REST cannot.
 *
 * A form opts in with `data-rest="METHOD"`. It goes as multipart if its `enctype` says so, else as
 * JSON. On success the page goes to `data-then`, with `{id}` and the like filled in from the
 * answer, or reloads. On failure the API's sentence shows in the form. A button for what cannot be
 * undone asks its `data-confirm` first.
 */

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.rest) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return;
  const fields = new FormData(form, event.submitter);
  const buttons = [...form.querySelectorAll("button:enabled")];
  const bar = Object.assign(document.createElement("progress"), { ariaLabel: "Sending" });
  form.querySelector(".form-fault")?.remove();
  buttons.forEach((button) => (button.disabled = true));
  if (form.enctype === "multipart/form-data") form.append(bar);
  try {
    const answer = await send(form, fields, (share) => (bar.value = share));
    const then = form.dataset.then?.replace(/\{(\w+)\}/g, (_, key) => answer[key]);
    if (then) location.assign(then);
    else location.reload();
  } catch (error) {
    const fault = { className: "notice danger form-fault", role: "alert" };
    form.append(Object.assign(document.createElement("p"), fault, { textContent: error.message }));
    buttons.forEach((button) => (button.disabled = false));
    bar.remove();
  }
});

/**
 * It takes XMLHttpRequest to see an upload's progress.
 * @param {HTMLFormElement} form
 * @param {FormData} fields
 * @param {(share: number) => void} onProgress
 * @returns {Promise<Record<string, unknown>>} The API's answer.
 */
function send(form, fields, onProgress) {
  const request = new XMLHttpRequest();
  request.open(form.dataset.rest, form.getAttribute("action"));
  request.responseType = "json";
  request.setRequestHeader("X-CSRFToken", document.body.dataset.csrf);
  request.upload.addEventListener("progress", ({ loaded, total }) => onProgress(loaded / total));
  const given = [...fields].filter(([, value]) => (value instanceof File ? value.name : value));
  return new Promise((resolve, reject) => {
    request.addEventListener("loadend", () => {
      if (request.status >= 200 && request.status < 300) resolve(request.response ?? {});
      else reject(new Error(request.response?.detail ?? "The server did not answer. Try again."));
    });
    if (form.enctype === "multipart/form-data") {
      const body = new FormData();
      given.forEach(([name, value]) => body.append(name, value));
      request.send(body);
    } else {
      request.setRequestHeader("Content-Type", "application/json");
      request.send(JSON.stringify(Object.fromEntries(given)));
    }
  });
}
