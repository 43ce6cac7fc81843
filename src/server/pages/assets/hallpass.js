// What the pages do better with a script: the time zone, the live preview, and passkeys.

function rememberTimeZone() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const [prefix, secure] = location.protocol === 'https:' ? ['__Host-', '; Secure'] : ['', ''];
  document.cookie = `${prefix}hallpass-zone=${timeZone}; Path=/; Max-Age=31536000; SameSite=Lax${secure}`;
}

/**
 * The server's own filter makes each preview, so the form is sent to it whenever a box changes.
 * @param {HTMLFormElement} form
 */
function keepPreviewsCurrent(form) {
  const previews = /** @type {HTMLElement[]} */ ([...form.querySelectorAll('[data-preview]')]);
  let latest = new AbortController();
  const update = async () => {
    latest.abort();
    const { signal } = (latest = new AbortController());
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, `${value}`]));
    body.set('decision', 'preview');
    const sent = fetch(form.action, { method: 'POST', body, signal, redirect: 'error' });
    const html = await sent.then((response) => response.text()).catch(() => '');
    if (signal.aborted) return;
    const page = new DOMParser().parseFromString(html, 'text/html');
    for (const preview of previews) {
      const fresh = page.querySelector(`[data-preview="${preview.dataset.preview}"]`);
      // No preview is better than one that is out of date.
      preview.classList.toggle('stale', !fresh);
      if (fresh) preview.replaceChildren(...fresh.childNodes);
    }
  };
  if (previews.length === 0) return;
  form.addEventListener('change', ({ target }) => {
    if (target instanceof HTMLInputElement && target.type === 'checkbox') update();
  });
  // Going back to the page, a browser ticks the boxes as they were left.
  addEventListener('pageshow', () => {
    if ([...form.querySelectorAll('input')].some((box) => box.checked !== box.defaultChecked)) update();
  });
}

/**
 * Has the button send its form only once a passkey has answered.
 * @param {HTMLButtonElement} button
 */
function askForPasskey(button) {
  const { form, dataset } = button;
  const answer = /** @type {HTMLInputElement} */ (form?.querySelector('[name=passkey]'));
  const failed = /** @type {HTMLElement} */ (form?.querySelector('[data-passkey-failed]'));
  const ask = async () =>
    dataset.passkeyCreate
      ? navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(JSON.parse(dataset.passkeyCreate)) })
      : navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(JSON.parse(`${dataset.passkeyGet}`)) });
  button.disabled = false;
  button.addEventListener('click', async (event) => {
    event.preventDefault();
    const credential = await ask().catch(() => null);
    failed.hidden = credential !== null;
    if (credential === null) return;
    answer.value = JSON.stringify(credential);
    form?.requestSubmit(button);
  });
}

rememberTimeZone();
for (const form of document.forms) {
  if ('previewed' in form.dataset) keepPreviewsCurrent(form);
}
for (const button of document.querySelectorAll('button')) {
  if (button.dataset.passkeyCreate || button.dataset.passkeyGet) askForPasskey(button);
}
