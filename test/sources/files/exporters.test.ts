import { expect, test } from 'vitest';
import { readSaved } from '../../support/files.ts';
import { rawList, rawPod } from '../../support/raw-objects.ts';

const SCRAPE = `# HELP nvidia_smi_gpu_info The card.
nvidia_smi_gpu_info{name="NVIDIA L4",uuid="0a1b"} 1
nvidia_smi_memory_used_bytes{uuid="0a1b",node="n0",pod="nvidia-gpu-exporter-x7k2p"} 2.147483648e+09
nvidia_smi_utilization_gpu_ratio{uuid="0a1b",node="n0",pod="nvidia-gpu-exporter-x7k2p"} 0.5
`;

test("nvidia_gpu_exporter's ratios and bytes are of the card that DCGM would name", async () => {
  const card = { device: 'GPU-0a1b', model: 'nvidia-l4', node: 'n0', pod: null };
  expect((await readSaved({ metrics: SCRAPE })).first.metric).toMatchObject([
    { ...card, source: 'csv', signal: 'duty', peak: 50, memoryPeak: 2 ** 31 },
  ]);
  const { first } = await readSaved({ metrics: SCRAPE, pods: rawList(rawPod()) });
  expect(first.metric).toMatchObject([{ source: 'node' }, { source: 'node' }]);
});

test("DCGM's names and labels may be in lower case", async () => {
  const labels = '{UUID="GPU-0",Hostname="n0",modelName="a100",GPU_I_ID="3",GPU_I_PROFILE="1g.5gb"}';
  const scrape = `DCGM_FI_PROF_GR_ENGINE_ACTIVE${labels} 0.5\nDCGM_FI_DEV_XID_ERRORS${labels} 79\n`;
  const { first } = await readSaved({ scrape });
  expect([first.metric.length, first.event.length]).toEqual([1, 1]);
  expect((await readSaved({ scrape: scrape.replace(/\w+[={]/g, (name) => name.toLowerCase()) })).first).toEqual(first);
});
