// What is wrong with the page in the browser, as a list of sentences.
/* global axe */
async () => {
  const page = document.documentElement;
  const { violations } = await axe.run(document, { preload: false, resultTypes: ['violations'], rules: { 'target-size': { enabled: true } } });
  const loaded = performance.getEntriesByType('resource').map(({ name }) => name);
  const reports = [];
  new ReportingObserver((some) => reports.push(...some), { types: ['csp-violation'], buffered: true }).observe();
  await new Promise((resolve) => setTimeout(resolve, 10));
  return [
    ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    ...loaded.filter((url) => new URL(url).origin !== location.origin).map((url) => `it loads ${url}`),
    ...reports.map(({ body }) => `its policy blocked ${body.blockedURL}`),
    ...(page.scrollWidth > page.clientWidth ? ['it scrolls sideways'] : []),
    ...(document.styleSheets[0].cssRules.length === 0 ? ['it has no style'] : []),
  ];
};
