import { Scan } from '../../schemas/scan.ts';
import { LATEST_PAGE, pageNameOf } from '../../shared/core/pages.ts';
import type { Handler } from '../../shared/core/ports.ts';
import { StateSlot } from '../../shared/core/state-slot.ts';
import { loadScanReportWith } from '../../shared/report/load.ts';
import { loadPageData } from '../../shared/report/page/load.ts';
import { renderPage } from '../../shared/report/page/page.ts';
import { outcomeSlot } from '../../shared/scan/markers.ts';
import { isOlder } from '../../shared/scan/order.ts';

/** Writes the page that a scan's alerts link to. The newest is also the latest page. */
export const handle: Handler<'findings', 'state' | 'warehouse' | 'pages'> = async ({ scan }, context) => {
  const { state, pages } = context;
  const published = new StateSlot(state, 'latest-page', Scan);
  if ((await published.get())?.id === scan.id) return;
  const outcome = await outcomeSlot(state, scan.id).get();
  if (!outcome?.current) return;

  const [report, data] = await loadScanReportWith(context, outcome, loadPageData);
  const html = renderPage(report, data, await pages.libraries());
  await pages.put(pageNameOf(scan.id), html);
  await published.update(async (before) => {
    if (before && isOlder(scan, before)) return null;
    await pages.put(LATEST_PAGE, html);
    return scan;
  });
};
