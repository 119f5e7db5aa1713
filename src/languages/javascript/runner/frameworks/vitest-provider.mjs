// Presents a fetched coverage provider to vitest as a custom one. It lies beside the provider.

const { default: fetched } = await import(new URL("dist/index.js", import.meta.url).href);

export default {
  ...fetched,
  async getProvider() {
    const provider = await fetched.getProvider();
    const resolveOptions = provider.resolveOptions.bind(provider);
    // Under the provider's own name, the workers would look for it beside vitest.
    provider.resolveOptions = () => ({ ...resolveOptions(), provider: "custom" });
    return provider;
  },
};
