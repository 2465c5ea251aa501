import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../crates/netfold/studio-bundle",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    license: { fileName: "licenses.txt" },
    // Fixed names keep the committed bundle's history small.
    rolldownOptions: {
      output: { entryFileNames: "studio.js", chunkFileNames: "[name].js", assetFileNames: "[name][extname]" },
    },
  },
});
