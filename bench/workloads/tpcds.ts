import type { Placement, Store, Workload } from '../workload.ts';

const STORES: readonly Store[] = ['postgresql', 'mariadb', 'parquet'];

const primaryKeys = {
  store_sales: 'ss_item_sk, ss_ticket_number',
  web_sales: 'ws_item_sk, ws_order_number',
  catalog_sales: 'cs_item_sk, cs_order_number',
  store_returns: 'sr_item_sk, sr_ticket_number',
  web_returns: 'wr_item_sk, wr_order_number',
  catalog_returns: 'cr_item_sk, cr_order_number',
  date_dim: 'd_date_sk',
  item: 'i_item_sk',
  inventory: 'inv_date_sk, inv_item_sk, inv_warehouse_sk',
  store: 's_store_sk',
  customer: 'c_customer_sk',
  customer_demographics: 'cd_demo_sk',
  household_demographics: 'hd_demo_sk',
  customer_address: 'ca_address_sk',
  time_dim: 't_time_sk',
  promotion: 'p_promo_sk',
  web_site: 'web_site_sk',
  call_center: 'cc_call_center_sk',
  reason: 'r_reason_sk',
  web_page: 'wp_web_page_sk',
  catalog_page: 'cp_catalog_page_sk',
  income_band: 'ib_income_band_sk',
  warehouse: 'w_warehouse_sk',
  ship_mode: 'sm_ship_mode_sk',
};

/** Deals the tables to the stores like cards, beginning with `first`. Over three deals, each table visits each store. */
function dealt(name: string, first: Store): Placement {
  const tables = Object.keys(primaryKeys);
  const shards: Placement['shards'] = (table) => [
    { store: STORES[(STORES.indexOf(first) + tables.indexOf(table)) % STORES.length] ?? first },
  ];
  return { name, shards, secondaryIndexes: true };
}

export const tpcds: Workload = {
  name: 'tpcds',
  title: 'TPC-DS',
  defaultScale: 0.01,
  generator: 'dsdgen',
  queries: 'tpcds_queries',
  primaryKeys,
  indexes: {
    catalog_sales: ['cs_sold_date_sk', 'cs_ship_customer_sk', 'cs_order_number'],
    store_sales: ['ss_sold_date_sk', 'ss_customer_sk'],
    web_sales: ['ws_sold_date_sk', 'ws_bill_customer_sk', 'ws_order_number'],
  },
  placements: [dealt('standard', 'postgresql'), dealt('second', 'mariadb'), dealt('third', 'parquet')],
};
