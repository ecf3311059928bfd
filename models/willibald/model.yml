# Willibald, the seed shop that DDVUG e.V. and m2data publish as a test for Data Vault tools (CC BY 4.0):
# https://github.com/ddvug/Willibald-Data. The data is not included. Put each delivery into a folder named after its
# load date (2022-03-14, 2022-03-21, 2022-03-28), with file names in lower case, and run
#   WILLIBALD_DIR=/absolute/path rawvault run

description: Willibald seeds and plants

sources:
  position:
    files: "${WILLIBALD_DIR}/{ldts}/position.csv"
    delivery: snapshot
    columns:
      bestellung_id: text
      pos_id: integer
      produkt_id: text
      spez_liefer_adr_id: text
      menge: integer
      preis: numeric(12,2)
  bestellung:
    files: "${WILLIBALD_DIR}/{ldts}/bestellung.csv"
    delivery: snapshot
    columns:
      bestellung_id: text
      kunde_id: text
      allg_liefer_adr_id: text
      bestelldatum: date
      wunschdatum: date
      rabatt: numeric(5,2)
  # The same two files as a source with no id would deliver them: only a counter link can keep such rows.
  verkauf:
    delivery: snapshot
    inputs:
      position: { files: "${WILLIBALD_DIR}/{ldts}/position.csv" }
      bestellung: { files: "${WILLIBALD_DIR}/{ldts}/bestellung.csv" }
    join: { left: position, right: bestellung, on: [bestellung_id] }
    columns:
      bestellung_id: text
      kunde_id: text
      produkt_id: text
      preis: numeric(12,2)
      menge: integer
      bestelldatum: date
  # Roadshow orders. Their numbers are used again, so a line is known by its day too.
  rs_bestellung:
    files: "${WILLIBALD_DIR}/{ldts}/rs_bestellung.csv"
    delivery: delta
    columns:
      bestellung_id: text
      kunde_id: text
      vereins_partner_id: text
      kaufdatum: date
      kreditkarte: text
      gueltig_bis: text
      kk_firma: text
      produkt_id: text
      menge: integer
      preis: numeric(12,2)
      rabatt: numeric(5,2)
  kunde:
    files: "${WILLIBALD_DIR}/{ldts}/kunde.csv"
    delivery: snapshot
    columns:
      kunde_id: text
      vereins_partner_id: text
      vorname: text
      name: text
      geschlecht: text
      geburtsdatum: date
      telefon: text
      mobil: text
      email: text
      kreditkarte: text
      gueltig_bis: text
      kk_firma: text
  wohnort:
    files: "${WILLIBALD_DIR}/{ldts}/wohnort.csv"
    delivery: snapshot
    columns:
      kunde_id: text
      von: date
      bis: date
      strasse: text
      hausnummer: text
      adresszusatz: text
      plz: text
      ort: text
      land: text
  lieferadresse:
    files: "${WILLIBALD_DIR}/{ldts}/lieferadresse.csv"
    delivery: snapshot
    columns:
      liefer_adr_id: text
      kunde_id: text
      strasse: text
      hausnummer: text
      adresszusatz: text
      plz: text
      ort: text
      land: text
  lieferdienst:
    files: "${WILLIBALD_DIR}/{ldts}/lieferdienst.csv"
    delivery: snapshot
    columns:
      liefer_dienst_id: text
      name: text
      telefon: text
      fax: text
      email: text
      strasse: text
      hausnummer: text
      plz: text
      ort: text
      land: text
  lieferung:
    files: "${WILLIBALD_DIR}/{ldts}/lieferung.csv"
    delivery: snapshot
    columns:
      bestellung_id: text
      pos_id: integer
      liefer_adr_id: text
      liefer_dienst_id: text
      liefer_datum: date
  produkt:
    files: "${WILLIBALD_DIR}/{ldts}/produkt.csv"
    delivery: snapshot
    columns:
      produkt_id: text
      kat_id: text
      bezeichnung: text
      umfang: text
      typ: integer
      preis: numeric(12,2)
      pflanzort: text
      pflanzabstand: text
  produktkategorie:
    files: "${WILLIBALD_DIR}/{ldts}/produktkategorie.csv"
    delivery: snapshot
    columns: { kat_id: text, ober_kat_id: text, name: text }
  vereinspartner:
    files: "${WILLIBALD_DIR}/{ldts}/vereinspartner.csv"
    delivery: snapshot
    columns:
      vereins_partner_id: text
      kunde_id_verein: text
      rabatt1: numeric(5,2)
      rabatt2: numeric(5,2)
      rabatt3: numeric(5,2)
  ref_produkt_typ:
    files: "${WILLIBALD_DIR}/{ldts}/ref_produkt_typ.csv"
    delivery: snapshot
    columns: { typ: integer, bezeichnung: text }
  href_termintreue:
    files: "${WILLIBALD_DIR}/{ldts}/href_termintreue.csv"
    delivery: snapshot
    columns: { anzahl_tage_von: text, anzahl_tage_bis: text, bezeichnung: text, bewertung: text }
  # The challenge's mart: one row for each order line of the web shop and of the roadshow.
  order_line:
    reads:
      [link_position, sat_order, link_order_customer, link_delivery, link_roadshow_sale, sat_customer]
    query: { file: order_line.sql }
    columns:
      channel: text
      bestellung_id: text
      kunde_id: text
      produkt_id: text
      ordered_on: date
      menge: integer
      gross: numeric(12,2)
      revenue: numeric
      is_open: boolean
      is_first_line: boolean

hubs:
  customer: { key: [kunde_id] }
  order: { key: [bestellung_id] }
  product: { key: [produkt_id] }
  category: { key: [kat_id] }
  club: { key: [vereins_partner_id] }
  address: { key: [liefer_adr_id] }
  carrier: { key: [liefer_dienst_id] }

links:
  position:
    kind: counter
    from: position
    hubs:
      - order
      - product
      - { hub: address, key: [spez_liefer_adr_id], optional: true }
    key: [pos_id]
    columns: [menge, preis]
  sale: { kind: counter, from: verkauf, hubs: [customer, product], columns: [preis, menge, bestelldatum] }
  roadshow_sale:
    kind: transactional
    from: rs_bestellung
    hubs: [order, product, club, { hub: customer, optional: true }]
    key: [kaufdatum]
    columns: [menge, preis, rabatt, kreditkarte, gueltig_bis, kk_firma]
  delivery: { kind: transactional, hubs: [order, address, carrier], key: [pos_id], columns: [liefer_datum] }
  order_line:
    kind: counter
    from: order_line
    hubs: [product, order, { hub: customer, optional: true }]
    columns: [channel, ordered_on, menge, gross, revenue, is_open, is_first_line]
    measures:
      gross: gross
      revenue: revenue
      open_orders: case when is_open and is_first_line then 1 else 0 end
      open_quantity: case when is_open then menge else 0 end
    period: ordered_on
  order_customer:
    hubs: [order, customer, { hub: address, key: [allg_liefer_adr_id] }]
  customer_club:
    hubs: [customer, { hub: club, optional: true }]
  club_contact:
    hubs: [club, { hub: customer, key: [kunde_id_verein] }]
  address_customer:
    hubs: [address, customer]
  product_category:
    hubs: [product, category]
  category_parent:
    hubs: [category, { hub: category, as: parent, key: [ober_kat_id], optional: true }]

satellites:
  customer:
    of: customer
    from: kunde
    columns: [vorname, name, geschlecht, geburtsdatum, telefon, mobil, email, kreditkarte, gueltig_bis, kk_firma]
    end_date: true
  residence:
    of: customer
    from: wohnort
    kind: multi_active
    columns: [von, bis, strasse, hausnummer, adresszusatz, plz, ort, land]
  order: { of: order, from: bestellung, columns: [bestelldatum, wunschdatum, rabatt] }
  product: { of: product, from: produkt, columns: [kat_id, bezeichnung, umfang, typ, preis, pflanzort, pflanzabstand] }
  category: { of: category, from: produktkategorie, columns: [name, ober_kat_id] }
  club: { of: club, from: vereinspartner, columns: [rabatt1, rabatt2, rabatt3] }
  address: { of: address, from: lieferadresse, columns: [strasse, hausnummer, adresszusatz, plz, ort, land] }
  carrier:
    of: carrier
    from: lieferdienst
    columns: [name, telefon, fax, email, strasse, hausnummer, plz, ort, land]
  delivery_status: { of: delivery, from: lieferung }
  order_customer_status: { of: order_customer, from: bestellung, driving_key: [order] }
  customer_club_status: { of: customer_club, from: kunde, driving_key: [customer] }
  club_contact_status: { of: club_contact, from: vereinspartner, driving_key: [club] }
  address_customer_status: { of: address_customer, from: lieferadresse, driving_key: [address] }
  product_category_status: { of: product_category, from: produkt, driving_key: [product] }
  category_parent_status: { of: category_parent, from: produktkategorie, driving_key: [category] }

references:
  product_type: { key: [typ], from: ref_produkt_typ, columns: [bezeichnung] }
  punctuality: { key: [anzahl_tage_von, anzahl_tage_bis], from: href_termintreue, columns: [bezeichnung, bewertung] }

dimensions:
  customer:
    from: customer
    type1: [vorname, name, geburtsdatum]
    type2: [geschlecht, email, kk_firma]
    unknown_member: true
  product:
    from: product
    type1: [bezeichnung]
    type2: [kat_id, typ, preis]
    unknown_member: true
  category: { from: category, type2: [name, ober_kat_id] }

pits:
  customer: { of: customer }

bridges:
  product_hierarchy:
    from: product
    path: [product_category, { link: category_parent, to: parent }]
